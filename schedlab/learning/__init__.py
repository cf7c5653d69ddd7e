"""The runs behind the learning environment."""

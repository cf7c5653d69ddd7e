"""The past, as tables and figures. They only read the state."""

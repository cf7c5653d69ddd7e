"""Jobs that start at a size which the policy chooses."""

"""Readers, writers and generators of workloads, and readers of the other tables that users bring."""

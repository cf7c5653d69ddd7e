"""Writes workloads and schedules in other tools' formats, and takes the names out of a workload."""

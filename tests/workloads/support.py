"""Helps the tests of readers and writers."""


def rows(workload, columns):
    table = workload.jobs[columns.split()].astype(object)
    return table.where(table.notna(), None).to_numpy().tolist()

"""The version of schedlab, apart from the package so that any module can import it."""

VERSION = "0.1.0"


def version_line() -> str:
    """Return the version, and whether the compiled modules are in use."""
    # Not before `refuse_shadowing` has run.
    from sim import WHY_UNCOMPILED

    build = "compiled" if WHY_UNCOMPILED is None else f"uncompiled: {WHY_UNCOMPILED}"
    return f"schedlab {VERSION} ({build})"

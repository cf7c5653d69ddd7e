"""The version of schedlab, apart from the package so that any module can import it."""

VERSION = "0.1.0"

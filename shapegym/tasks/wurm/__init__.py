"""The tasks of Wurm (2020), and the two-step task that one of them derives from."""

"""One question each, answered from frozen rules and game records alone."""

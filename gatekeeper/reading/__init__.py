"""Files that people type or save, and errors that point at their lines."""

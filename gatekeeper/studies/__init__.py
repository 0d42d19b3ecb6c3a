"""Questions that have no verdict. Like a gate, a study yields Needs and is handed its schedule."""

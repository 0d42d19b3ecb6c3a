"""The example bots, a stand-in for GitHub, and the demo that joins them to the service."""

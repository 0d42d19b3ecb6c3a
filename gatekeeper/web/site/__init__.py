"""The pages and the JSON API. Each view is one function, and is served as both."""

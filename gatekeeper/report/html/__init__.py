"""Pages: Jinja2 templates, one stylesheet, and plots as inline SVG."""

"""Does the change move its KPI, at no cost in results?"""

"""A stand-in for GitHub, on loopback, for the demo and the tests. It is not GitHub.

It speaks the part of the API that the service uses, checks credentials and limits as GitHub's
documentation describes them, and serves real Git repositories.
"""

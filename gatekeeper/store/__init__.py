"""Everything that Gatekeeper remembers: tables, migrations and blobs."""

"""Any game that a policy describes by a build command and a play command."""

"""Jobs on other machines: the queue, the leases and the HTTP API that workers use."""

"""The lab's side of Redis: starting one, reading it, and the proxy that servers talk through."""

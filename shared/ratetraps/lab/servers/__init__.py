"""The lab's side of a server: its process, and the calls that it is handling."""

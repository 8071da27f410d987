"""What is under test, behind one interface: a file (file.py) or a web app (app.py).

A subject starts servers, and driver.py makes requests to them.
"""

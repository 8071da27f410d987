"""Reads the data back out of a page, or out of a fragment for the viewer."""

import json
import re


def viewers(html):
    return [json.loads(text) for text in re.findall(r'"application/json">(.*?)</script>', html)]


def code_at(viewer, row):
    return row["line"] and viewer["source"]["lines"][row["line"] - 1].strip()


def first_row(viewer, start):
    return next(row for row in viewer["rows"] if row["text"].startswith(start))

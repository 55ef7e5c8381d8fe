"""Reads our schema and our JUnit XML with parsers that are not ours. Usage: python_peer.py JOB < JSON"""

import json
import sys
from xml.etree import ElementTree

import jsonschema


def validate(question):
    validator = jsonschema.Draft202012Validator(question["schema"])
    return [validator.is_valid(document) for document in question["documents"]]


def failures(xml):
    return [failure.text for failure in ElementTree.fromstring(xml.encode()).iter("failure")]


json.dump({"validate": validate, "failures": failures}[sys.argv[1]](json.load(sys.stdin)), sys.stdout)

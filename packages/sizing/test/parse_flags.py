"""Parses launch commands with the engine's own parser, and prints the values that were asked for.

The arguments are the engine's name, and JSON with the `commands`' flags and the `names` to print.
"""

import argparse
import json
import sys

engine, question = sys.argv[1], json.loads(sys.argv[2])
if engine == "sglang":
    from sglang.srt.server_args import ServerArgs

    parser = argparse.ArgumentParser(allow_abbrev=False)
    ServerArgs.add_cli_args(parser)
else:
    from vllm.engine.arg_utils import EngineArgs
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    parser = EngineArgs.add_cli_args(FlexibleArgumentParser(allow_abbrev=False))

parsed = [parser.parse_args(flags) for flags in question["commands"]]
print(json.dumps([[getattr(each, name) for name in question["names"]] for each in parsed], default=vars))

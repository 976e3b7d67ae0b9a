"""Makes one gRPC call for each line of JSON on standard input, and prints its outcome as a line of JSON."""

import json
import sys

import grpc

channels = {}
for line in sys.stdin:
    call = json.loads(line)
    if call["target"] not in channels:
        channels[call["target"]] = grpc.insecure_channel("xds:///" + call["target"])
    pairs = call["metadata"] or []
    method = channels[call["target"]].unary_unary(call["method"])
    done = method.future(b"", metadata=list(zip(pairs[::2], pairs[1::2])), timeout=90)
    trailers = dict(done.trailing_metadata() or ())
    outcome = {
        "code": done.code().value[0],
        "message": done.details(),
        "backend": trailers.get("backend", ""),
        "try": trailers.get("try", ""),
    }
    print(json.dumps(outcome), flush=True)

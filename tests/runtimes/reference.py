from onnxcov.runtimes.onnxruntime import exact_session


def run_on_runtime(model, feeds, folder=None):
    return exact_session(model, folder).run(feeds)

from onnxcov.base.files import write_file
from onnxcov.testdata.files import encode_value


def write_data_set(folder, graph, data):
    for side, declared, values in (
        ("input", graph.input, data.inputs),
        ("output", graph.output, data.outputs),
    ):
        for index, info in enumerate(info for info in declared if info.name in values):
            write_file(folder / f"{side}_{index}.pb", encode_value(values[info.name], info))

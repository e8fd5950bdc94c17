from syntagma import recurrent


def test_read_decodes_each_kind_with_the_given_encoding(tmp_path):
    path = tmp_path / "data.txt"
    path.write_bytes("да\tж ю\n".encode("koi8-r"))
    options = {"encoding": "koi8-r"}
    assert recurrent.read(path, kind="text", **options).contents == "да\tж ю\n"
    assert recurrent.read(path, **options).inputs.tolist() == [["ж", "ю"]]
    assert recurrent.read(path, outputs=path, **options).outputs.tolist() == ["да", "ж", "ю"]
    documents = recurrent.read(path, kind="documents", **options)
    assert documents.corpus.to_records("tokens").sequences.tolist() == [["ж", "ю"]]

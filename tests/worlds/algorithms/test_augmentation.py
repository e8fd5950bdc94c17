from syntagma import worlds


def test_entity_swaps_use_proper_names_of_one_language():
    def build_grammar(ann, bob, somebody):
        names = [f"{ann} => ann", f"{bob} => bob", f"{somebody} => ann | bob"]
        return {"S": ["N sings => sings($1)", "N hums => hums($1)"], "N": names}

    world = {
        "world": {"each": {"p": ["ann", "bob"]}, "events": ["sings(p)", "hums(p)"]},
        "grammar": {
            "a": build_grammar("ann", "bob", "someone"),
            "b": build_grammar("ana", "beto", "alguien"),
        },
        "held_out": {"test": ["bob hums", "ana sings"]},
    }
    assert worlds.learn(world).evaluate()["held_out_inference_error"] == 0

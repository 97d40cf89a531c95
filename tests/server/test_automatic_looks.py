from tests.server.cast import Cast, alternating, as_csv, example


def test_a_look_starts_by_itself_at_its_count(workers):
    cast = Cast.of(example("five-looks"))
    cast.upload(as_csv(alternating(new="1" * 20 + "0" * 30, standard="1" * 13 + "0" * 37)))
    workers()
    [look] = cast.looks
    assert (look.signal, look.place.count) == ("continue", 100)
    assert "0.9295" in cast.page("dashboard")

from support.snippets import run


def test_a_result_that_goes_straight_to_restore_stays_whole():
    _, text = run('saved = algo.save("/runs")\nalgo.restore(saved)')
    assert text == 'saved = algo.save("/runs")\nrestore_algorithm(algo, saved)'

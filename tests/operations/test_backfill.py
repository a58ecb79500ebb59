from projects import at, march, taste_log


def backfill(first, last, *options):
    return "backfill", "--from", march(first), "--to", march(last), *options


def test_a_repeated_backfill_and_a_dry_run_change_nothing(live):
    live.ok("ingest")
    before = live.stored()

    again, planned = live.ok(*backfill(2, 4)), live.ok(*backfill(4, 5, "--dry-run"))

    assert again.out.count("nothing to do") == 3
    assert [line.split(maxsplit=2)[1:] for line in planned.out.splitlines()[2:]] == [
        ["complete", "nothing to do"],
        ["new", "run"],
    ]
    assert live.stored() == before


def test_a_corrected_file_makes_its_days_stale_and_only_those_are_rebuilt_and_on_request_retrained(live):
    champion, untouched = live.champion(), (live.folder / f"home/runs/{march(4)}/sequences.json").read_bytes()
    file = live.write("logs/2.csv", [*taste_log([2], users=39), ("latecomer", "t1-1", at(2))])
    assert "are new or changed" in live.ok("status").out

    assert f"--from {march(2)} --to {march(3)}" in live.ok("ingest", "--replace", file).out
    assert live.states() == {2: "stale", 3: "stale", 4: "complete"}
    live.ok(*backfill(2, 4))

    assert live.states() == {2: "partial", 3: "partial", 4: "complete"}
    assert "latecomer" in live.histories("--date", march(3))
    assert "u39" not in {user for user, _, _ in live.events(2)}
    assert live.ok(*backfill(2, 4)).out.count("nothing to do") == 3
    live.ok(*backfill(3, 4, "--retrain"))
    assert "latecomer" in live.lists("--date", march(3))
    assert (live.champion(), (live.folder / f"home/runs/{march(4)}/sequences.json").read_bytes()) == (
        champion,
        untouched,
    )


def test_it_skips_quiet_days_and_goes_on_past_a_failed_one(live):
    live.write("logs/10.csv", taste_log([10], users=40))
    live.configure(quiet_days=["Sun", march(9)])

    outcome = live.call(*backfill(7, 10, "--data-only"))

    assert outcome.status == 1
    assert f"1 day(s) failed: {march(7)}" in outcome.err
    assert [live.states()[day] for day in (7, 8, 9, 10)] == ["failed", "skipped", "skipped", "partial"]
    assert "quiet_days" in live.run(8).out
    live.configure(quiet_days=["saturday"]).ok("step", "promote", "--date", march(7))
    assert live.states()[7] == "skipped"


def test_a_range_that_runs_backwards_is_refused(kiosk):
    assert "is after --to" in kiosk.error(2, *backfill(4, 2))

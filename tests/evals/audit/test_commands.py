import csv
import io
import json

from sluiceway_sdk.client import Client
from tests.builders import build_trace_request
from tests.evals.audit.scenario import build_keyword_judge_response, get_true_label
from tests.evals.bias import judges
from tests.instance import wait_until
from tests.live_judging import use_scripted_judge
from tests.scripted_model import ScriptedModel


def test_audit_bias_and_compare_commands_run_end_to_end(instance, tmp_path):
    key = instance.create_key("audited")
    api, labels_path, pairs_path = (
        Client(instance.url, key),
        tmp_path / "labels.csv",
        tmp_path / "pairs.jsonl",
    )
    answers = ["It is good."] * 8 + ["It is bad."] * 2 + ["It is bad doubted."] * 2
    body = b"".join(build_trace_request(answer=answer).SerializeToString() for answer in answers)
    with ScriptedModel(build_keyword_judge_response) as model:
        use_scripted_judge(instance, api, "audited", model)
        api.request("PUT", "audit/plans", json={"rate": 1})
        headers = {"Content-Type": "application/x-protobuf"}
        api.request("POST", "/v1/traces", content=body, headers=headers)
        wait_until(lambda: api.get("audit/report").get("faithfulness", {}).get("sampled") == 12)

        exported = instance.run("audit", "export", "--evaluator=faithfulness", key=key)
        rows = csv.DictReader(io.StringIO(exported))
        labels_path.write_text(
            "item,label\n"
            + "".join(f"{row['item']},{get_true_label(row['answer'])}\n" for row in rows)
        )
        assert instance.run("audit", "import", labels_path, key=key).startswith("12 labelled")
        report = json.loads(instance.run("audit", "report", "--json", key=key))["faithfulness"]
        assert list(report["matrix"].values()) == [8, 2, 0, 2]
        assert "Corrected 66.7%" in instance.run("audit", "report", key=key)

        model.script = judges.build_judge_script(rank=judges.rank_in_presented_order)
        pairs_path.write_text("\n".join(map(json.dumps, judges.generate_rows(10))))
        bias_arguments = ["bias", pairs_path, "--judge=scripted", "--probe=position"]
        instance.run(*bias_arguments, key=key, exit_code=2)
        assert "Position, in pairs: detected" in instance.run(*bias_arguments, "--yes", key=key)
        lines = instance.run(
            "compare", pairs_path, "--judge=scripted", "--yes", key=key
        ).splitlines()
        assert [json.loads(line)["tie"] for line in lines] == [True] * 10

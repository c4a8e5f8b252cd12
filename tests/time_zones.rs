//! Dates, in the host's time zone or the agent's.

use serde_json::json;
use turnbox::Access;
use turnbox::ErrorCode::BadRequest;

use crate::sandbox::{BINARY, Printed, Sandbox, assert_says};

#[test]
fn dates_are_in_the_hosts_zone_unless_the_agent_has_its_own() {
    let sandbox = Sandbox::new();
    let code = "import { code } from '@arg/sdk';
                `${new Date('2027-01-01T01:00Z').toLocaleString()} ${(await code.run('echo $TZ')).stdout}`";
    let run = || {
        let mut host = sandbox.program(BINARY);
        host.args(["run", "--access", "full", "-e", code]).env("TZ", "America/Los_Angeles");
        Printed::from(host.output().unwrap()).success()
    };
    assert_eq!(run().trim(), "12/31/2026, 5:00:00 PM America/Los_Angeles");
    sandbox.put("../home/config.yaml", "agents: {default: {time_zone: asia/tokyo}}");
    assert_eq!(run().trim(), "1/1/2027, 10:00:00 AM Asia/Tokyo");

    let nowhere = sandbox.host.begin_turn(sandbox.grant(Access::ReadOnly).time_zone("Mars/Base"));
    assert_says(&nowhere.unwrap_err(), BadRequest, "IANA");
}

#[test]
fn an_impossible_date_is_invalid() {
    let impossible = json!([
        "Feb 45 2026",
        "Feb 30 2026",
        "not a date 99 99",
        "2026-02-29",
        "2026-04-31T10:00:00Z",
        "2026-02-30 10:00",
        "2/30/2026",
        "31 Jun 2026 10:00 GMT",
        "Feb 0 2026",
        "1/32/2026",
        "2026-13-01",
        "2026-01-01T25:00"
    ]);
    let accepted = Sandbox::new().value(&format!(
        "{impossible}.filter((text) => !isNaN(new Date(text)) || !isNaN(Date.parse(text)))"
    ));
    assert_eq!(accepted, json!([]));
}

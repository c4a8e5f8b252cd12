//! Checks the files in `deploy` against their schemas, with no container engine and no cluster.

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::tools;

const PROGRAMS: [&str; 2] = ["docker-compose=5.5.1", "kustomize=5.8.1"];
const VALIDATOR: &str = "kubernetes-validate==1.37.0";

/// The oldest on which `preStop` can sleep by default.
const KUBERNETES: &str = "1.30";

pub fn check(shell: &Shell) -> Result<()> {
    let python = tools::python(shell, "kubernetes-validate", &[VALIDATOR])?;
    let shell = tools::conda(shell, "deploy", &PROGRAMS)?;
    let compose = cmd!(shell, "docker-compose --file deploy/compose.yaml config --quiet");
    run_without_warnings(compose.env("POSTGRES_PASSWORD", "unused"), "deploy/compose.yaml")?;
    for overlay in ["deploy/kubernetes/pinned", "deploy/kubernetes/one-volume"] {
        let manifests = cmd!(shell, "kustomize build {overlay}").read()?;
        let validate =
            cmd!(shell, "{python} -m kubernetes_validate --strict --quiet -k {KUBERNETES} -");
        run_without_warnings(validate.stdin(manifests), overlay)?;
    }
    Ok(())
}

/// Compose only warns of an unset variable, and the validator of an unknown kind.
fn run_without_warnings(command: Cmd<'_>, subject: &str) -> Result<()> {
    let output = command.ignore_status().output()?;
    let printed = [output.stdout, output.stderr].concat();
    let printed = String::from_utf8_lossy(&printed);
    ensure!(output.status.success() && printed.is_empty(), "{subject} is not valid:\n{printed}");
    Ok(())
}

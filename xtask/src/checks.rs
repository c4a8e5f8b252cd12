pub fn all(_: &xshell::Shell) -> anyhow::Result<()> {
    Ok(())
}
pub fn lint(_: &xshell::Shell) -> anyhow::Result<()> {
    Ok(())
}

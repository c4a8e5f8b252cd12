impl super::Workspace {
    pub(super) fn diff(&self, _: &super::draft::Draft) -> crate::error::Result<String> {
        Ok(String::new())
    }
}

//! Calls a plugin's tools natively, against the stand-in for the host.

include!("../../tests/plugins/workers/lib.rs");

#[test]
fn the_stand_in_has_settings_a_store_and_a_server() -> Result<()> {
    use turnbox_guest::testing;
    testing::configure("greeting", "hi");
    testing::respond(|request| {
        Ok(http::Response::new(201, format!(r#"{{"name": "{}"}}"#, request.url)))
    });
    assert_eq!([count(())?, count(())?], [1, 2].map(|count| (count, Some("hi".to_owned()))));
    assert_eq!((store::keys("co")?, store::delete("count")?), (vec!["count".to_owned()], true));
    assert_eq!(fetch(Input { text: "u".into() })?, (201, "u".to_owned()));
    Ok(())
}

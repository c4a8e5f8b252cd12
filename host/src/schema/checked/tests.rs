use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use turnbox_gate::ErrorCode;

use super::CheckedSchema;

fn checked(schema: Value) -> Result<CheckedSchema, String> {
    CheckedSchema::new(schema.into())
}

#[derive(schemars::JsonSchema)]
#[serde(tag = "op", deny_unknown_fields)]
#[expect(dead_code, reason = "only its schema is used")]
enum Filter {
    And { args: Vec<Filter> },
    Or { args: Vec<Filter> },
    Is { field: String, range: Option<std::ops::Range<u8>> },
}

fn filter() -> CheckedSchema {
    checked(schemars::schema_for!(Filter).to_value()).unwrap()
}

#[test]
fn an_error_names_the_field_through_any_union() {
    for (input, words) in [
        (json!({ "op": "Xor" }), r#"at `op`: expected "And" or "Or" or "Is""#),
        (json!({ "op": "Or", "args": [{ "op": "Is" }] }), "at `args[0]`: missing field `field`"),
        (json!({ "op": "Is", "field": 1 }), "at `field`: expected string"),
        (json!({ "op": "Is", "field": "", "more": 1 }), "at `more`: there is no such field"),
        (json!({ "op": "Is", "field": "", "range": 1 }), "at `range`: expected object or null"),
        (
            json!({ "op": "Is", "field": "", "range": { "start": 0, "end": 256 } }),
            "at `range.end`: it breaks `maximum: 255`",
        ),
    ] {
        let message = filter().check(&input.to_string()).unwrap_err().message;
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn input_is_passed_on_as_it_was_checked() {
    assert_eq!(
        checked(json!({})).unwrap().check(r#"{ "a": 1, "a": [2.0, 2.5] }"#).unwrap().to_string(),
        r#"{"a":[2,2.5]}"#
    );
}

#[test]
fn work_is_bounded_however_a_schema_recurs() {
    let nested =
        |leaf| (0..35).fold(leaf, |inner, _| json!({ "op": "Or", "args": [inner] })).to_string();
    assert!(filter().check(&nested(json!({ "op": "Is", "field": "" }))).is_ok());
    assert_eq!(filter().check(&nested(json!(1))).unwrap_err().code, ErrorCode::BadRequest);

    let again = json!({ "items": { "$ref": "#" } });
    for schema in [json!({ "anyOf": [again, again] }), json!({ "not": { "$ref": "#" } })] {
        let error =
            checked(schema).unwrap().check(&("[".repeat(100) + &"]".repeat(100))).unwrap_err();
        assert_eq!(error.code, ErrorCode::TooLarge);
    }
}

#[test]
fn a_faulty_schema_is_told_where() {
    for (schema, words) in [
        (
            json!({ "properties": { "a": { "type": "strnig" } } }),
            "#/properties/a/type must be null,",
        ),
        (json!({ "$ref": "https://example.com/schema" }), "must be a pointer"),
        (json!({ "items": { "pattern": "^(?!-)" } }), "look-around"),
        (json!({ "pattern": r"\p{L}{1,5000}" }), "over 16 MiB"),
        (json!({ "anyOf": [1] }), "at #/anyOf/0"),
    ] {
        let problem = checked(schema).err().unwrap();
        assert!(problem.contains(words), "{problem}");
    }
    assert!(
        checked(
            json!({ "examples": [{ "$ref": "x" }], "$ref": "#/$defs/%C3%B6", "$defs": { "ö": {} } })
        )
        .is_ok()
    );
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = select(vec![
        json!(null),
        json!(true),
        json!(0),
        json!(2.0),
        json!(3),
        json!(1.5),
        json!(""),
        json!("a1"),
        json!("é"),
    ]);
    leaf.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("[abc]", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn schema() -> impl Strategy<Value = Value> {
    let simple = json!([
        ["type", "integer"], ["type", "object"], ["type", ["string", "array"]], ["const", 2], ["enum", [null, "a1", [2.0]]],
        ["minimum", 2], ["exclusiveMaximum", 3], ["multipleOf", 1.5], ["minLength", 2], ["maxLength", 0], ["pattern", r"^\w+$"],
        ["minItems", 1], ["maxItems", 2], ["uniqueItems", true], ["minContains", 2], ["maxContains", 1], ["required", ["a"]],
        ["minProperties", 2], ["dependentRequired", { "a": ["b"] }],
    ]);
    let simple = select(simple.as_array().unwrap().clone())
        .prop_map(|pair| (pair[0].as_str().unwrap().to_owned(), pair[1].clone()));
    let leaf = prop_oneof![1 => any::<bool>().prop_map(Value::from), 4 => prop::collection::vec(simple.clone(), 0..3).prop_map(Value::from_iter)];
    leaf.prop_recursive(3, 16, 3, move |inner| {
        let names = |names: &'static str| select(names.split(' ').map(String::from).collect::<Vec<_>>());
        let keyword = prop_oneof![
            simple.clone(),
            (names("items contains additionalProperties unevaluatedProperties propertyNames not if then else"), inner.clone()),
            (names("allOf anyOf oneOf prefixItems"), prop::collection::vec(inner.clone(), 1..3).prop_map(Value::from)),
            (names("properties patternProperties dependentSchemas"), prop::collection::vec(("[ab]", inner), 1..3).prop_map(Value::from_iter)),
        ];
        prop::collection::vec(keyword, 1..4).prop_map(Value::from_iter)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..crate::seeded() })]

    #[test]
    fn verdicts_agree_with_the_jsonschema_crate(schema in schema(), values in prop::collection::vec(value(), 8)) {
        let (ours, theirs) = (checked(schema.clone()).unwrap(), jsonschema::validator_for(&schema).unwrap());
        for value in values {
            prop_assert_eq!(ours.check(&value.to_string()).is_ok(), theirs.is_valid(&value), "{} under {}", value, schema);
        }
    }
}

#[test]
fn every_amount_in_cents_is_a_multiple_of_a_cent() {
    let schema = checked(json!({ "multipleOf": 0.01 })).unwrap();
    let is_valid = |text: String| schema.check(&text).is_ok();
    for cents in (0..20_000_u64).map(|step| step * 61_728_397 + 123_456_789) {
        let amount = format!("{}.{:02}", cents / 100, cents % 100);
        assert!(is_valid(amount.clone()) && !is_valid(format!("{amount}5")), "{amount}");
    }
}

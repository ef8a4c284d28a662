//! `kweave site add --from`, with tables as spreadsheets save them.

use serde_json::json;

use super::{fleet, refused, utf16};

const CLEAN: &str = "id,Site.region,Site.city\neu/zurich,eu,Zürich\nus/chicago,007,\"Chicago, IL\"\n";
const ADD: &str = "kweave site add --from sites.csv";

#[test]
fn every_ordinary_form_gives_the_same_sites() {
    let with_header = |header| CLEAN.replace("id,Site.region,Site.city", header);
    let delimited = |delimiter| CLEAN.replace(", ", "\0").replace(',', delimiter).replace('\0', ", ");
    let texts = [
        CLEAN.into(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",,\n,,,,\n\n"),
        CLEAN.replace("007", "=\"007\""),
        CLEAN.replace(",eu,", " , eu\u{a0}, "),
        format!("\u{feff}{}", CLEAN.trim_end()),
        format!("Our sites,,\n\n{CLEAN}# exported today\n"),
        format!("```csv\n{CLEAN}```\n"),
        format!("sep=;\n{}", delimited(";")),
        delimited("|"),
        with_header("ID,SITE.REGION,SITE.CITY"),
        with_header("Id,site.region,site.city"),
        with_header("id,Region,city"),
    ];
    let windows_1252 = CLEAN.chars().map(|letter| u8::try_from(letter).unwrap()).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16(&delimited("\t")), windows_1252]) {
        let scratch = fleet();
        let said = scratch.write("sites.csv", &bytes).run(ADD).success();
        assert!(said.starts_with("Added 2 sites."), "{said}");
        let data = scratch.data();
        let specs = ["eu/zurich", "us/chicago"]
            .map(|id| data[&format!("sites/{id}/metadata.yaml")][0]["spec"].clone());
        let expected =
            [json!({"region": "eu", "city": "Zürich"}), json!({"region": "007", "city": "Chicago, IL"})];
        assert_eq!(specs, expected, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn an_ambiguous_table_adds_nothing_and_names_the_cause() {
    let scratch = fleet();
    for (rest, cause) in [
        ("Total,,2\n", "sites.csv:4: \"Total\" looks like a row of totals"),
        ("\n,eu,Paris\n", "sites.csv:5: this row has no id"),
        ("paris,eu\n", "sites.csv:4: this row has fewer cells"),
        ("paris,eu,Paris, FR\n", "sites.csv:4: \"FR\" is in column 4"),
        ("paris,eu,Paris\u{1b}[0m\n", "holds a control character"),
        ("paris,eu,\"Paris\nrome,eu,Rome\n", "sites.csv:4: a quote is not closed"),
        ("eu/zurich,eu,Bern\n", "sites.csv:4: the site eu/zurich is listed twice"),
        ("EU/Zurich,eu,Bern\n", "only in letter case"),
    ] {
        refused(scratch.write("sites.csv", format!("{CLEAN}{rest}")), ADD, &[cause]);
    }
    for (text, cause) in
        [("", "no row has a column named id"), ("id,a\n", "no row under"), ("PK\x03\x04", "workbook")]
    {
        refused(scratch.write("sites.csv", text), ADD, &[cause]);
    }
}

#[test]
fn windows_1252_is_not_taken_for_latin_1() {
    let scratch = fleet();
    scratch.write("sites.csv", b"id,Site.note\nparis,\x93c\x9cur\x94 5\x80\n");
    scratch.run(ADD).mentioning(&["read as Windows-1252"]).success();
    assert_eq!(scratch.data()["sites/paris/metadata.yaml"][0]["spec"]["note"], "“cœur” 5€");
}

//! `faker`: made-up people, places and numbers.

use fake::Fake;
use fake::faker::address::en as address;
use fake::faker::company::en as company;
use fake::faker::creditcard::en::CreditCardNumber;
use fake::faker::currency::en::CurrencyCode;
use fake::faker::internet::en as internet;
use fake::faker::lorem::en as lorem;
use fake::faker::name::en as name;
use fake::faker::number::en::{Digit, NumberWithFormat};
use fake::rand::RngExt;
use fake::rand::rngs::StdRng;
use jiff::Timestamp;

/// Empty for an unknown key. A model may act on an address, so those are from the ranges kept for examples.
pub fn draw(key: &str, random: &mut StdRng) -> String {
    macro_rules! fake {
        ($faker:expr) => {
            $faker.fake_with_rng::<String, _>(random)
        };
    }
    match key {
        "Name.first_name" => fake!(name::FirstName()),
        "Name.last_name" => fake!(name::LastName()),
        "Name.full_name" => fake!(name::Name()),
        "Name.prefix" => fake!(name::Title()),
        "Name.suffix" => fake!(name::Suffix()),
        "Address.street" => format!("{} {}", fake!(address::BuildingNumber()), fake!(address::StreetName())),
        "Address.street_name" => fake!(address::StreetName()),
        "Address.street_number" => fake!(address::BuildingNumber()),
        "Address.city" => fake!(address::CityName()),
        "Address.state" => fake!(address::StateName()),
        "Address.state_abbrev" => fake!(address::StateAbbr()),
        "Address.country" => fake!(address::CountryName()),
        "Address.country_code" => fake!(address::CountryCode()),
        "Address.postcode" => fake!(NumberWithFormat("^####")),
        "Phone.number" => fake!(NumberWithFormat("^##55501##")),
        "Phone.number_formatted" => fake!(NumberWithFormat("(^##) 555-01##")),
        "Internet.email" => fake!(internet::SafeEmail()),
        "Internet.username" => fake!(internet::Username()),
        "Internet.url" => format!("https://{}.example/{}", fake!(lorem::Word()), fake!(lorem::Word())),
        "Internet.ipv4" => format!("203.0.113.{}", random.random_range(1..255)),
        "Internet.ipv6" => format!("2001:db8::{:x}:{:x}", random.random::<u16>(), random.random::<u16>()),
        "Internet.mac" => fake!(internet::MACAddress()).to_lowercase(),
        "Company.name" => fake!(company::CompanyName()),
        "Company.suffix" => fake!(company::CompanySuffix()),
        "Company.profession" => fake!(company::Profession()),
        "Lorem.word" => fake!(lorem::Word()),
        "Lorem.sentence" => fake!(lorem::Sentence(5..6)),
        "Lorem.paragraph" => [(); 3].map(|()| fake!(lorem::Sentence(5..6))).join(" "),
        "Finance.credit_card" => fake!(CreditCardNumber()),
        "Finance.currency" => fake!(CurrencyCode()),
        "Misc.uuid" => uuid(random),
        "Misc.boolean" => random.random::<bool>().to_string(),
        "Misc.date" => moment(random).strftime("%F").to_string(),
        "Misc.time" => moment(random).strftime("%T").to_string(),
        "Misc.timestamp" => moment(random).as_second().to_string(),
        "Misc.digit" => fake!(Digit()),
        _ => String::new(),
    }
}

/// Version 4.
pub fn uuid(random: &mut StdRng) -> String {
    let bits = random.random::<u128>() & !(0xf << 76 | 0b11 << 62) | 4 << 76 | 0b10 << 62;
    let hex = format!("{bits:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

/// From 1970 to 2023.
fn moment(random: &mut StdRng) -> Timestamp {
    Timestamp::from_second(random.random_range(0..1_700_000_000)).unwrap_or_default()
}

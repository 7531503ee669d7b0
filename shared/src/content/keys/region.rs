//! How each country writes its own phone numbers.

use crate::{ErrorKind, Result};

/// For each ISO 3166 region: its calling code, its trunk prefix, its prefix for calls abroad if
/// that is not 00 (`?` where it names a carrier), and the digits in its shortest number, its
/// shortest mobile number and its longest number. The figures are those of the national numbering
/// plans, as Google's libphonenumber collects them.
const PLANS: &str = "\
    AC,247,,,5,5,5 AD,376,,,6,6,9 AE,971,0,,8,9,9 AF,93,0,,9,9,9 AG,1,1,011,10,10,10 \
    AI,1,1,011,10,10,10 AL,355,0,,8,9,9 AM,374,0,,8,8,8 AO,244,,,9,9,9 AR,54,0,,10,10,11 \
    AS,1,1,011,10,10,10 AT,43,0,,4,7,13 AU,61,0,0011,9,9,9 AW,297,,,7,7,7 AX,358,0,,6,6,10 \
    AZ,994,0,,9,9,9 BA,387,0,,8,8,9 BB,1,1,011,10,10,10 BD,880,0,,6,10,10 BE,32,0,,8,9,9 \
    BF,226,,,8,8,8 BG,359,0,,6,8,9 BH,973,,,8,8,8 BI,257,,,8,8,8 BJ,229,,,10,10,10 BL,590,0,,9,9,9 \
    BM,1,1,011,10,10,10 BN,673,,,7,7,7 BO,591,0,,8,8,8 BQ,599,,,7,7,7 BR,55,0,?,10,10,11 \
    BS,1,1,011,10,10,10 BT,975,,,7,8,8 BW,267,,,7,8,8 BY,375,8,810,9,9,9 BZ,501,,,7,7,7 \
    CA,1,1,011,10,10,10 CC,61,0,0011,9,9,9 CD,243,0,,7,7,10 CF,236,,,8,8,8 CG,242,,,9,9,9 \
    CH,41,0,,9,9,9 CI,225,,,10,10,10 CK,682,,,5,5,5 CL,56,,,9,9,9 CM,237,,,9,9,9 CN,86,0,,7,11,11 \
    CO,57,0,?,8,10,10 CR,506,,,8,8,8 CU,53,0,119,6,8,10 CV,238,,0,7,7,7 CW,599,,,7,7,8 \
    CX,61,0,0011,9,9,9 CY,357,,,8,8,8 CZ,420,,,9,9,9 DE,49,0,,5,10,15 DJ,253,,,8,8,8 DK,45,,,8,8,8 \
    DM,1,1,011,10,10,10 DO,1,1,011,10,10,10 DZ,213,0,,8,9,9 EC,593,0,,8,9,9 EE,372,,,7,7,8 \
    EG,20,0,,8,10,10 EH,212,0,,9,9,9 ER,291,0,,7,7,7 ES,34,,,9,9,9 ET,251,0,,9,9,9 FI,358,0,,5,6,10 \
    FJ,679,,,7,7,7 FK,500,,,5,5,5 FM,691,,,7,7,7 FO,298,,,6,6,6 FR,33,0,,9,9,9 GA,241,,,7,7,8 \
    GB,44,0,,9,10,10 GD,1,1,011,10,10,10 GE,995,0,,9,9,9 GF,594,0,,9,9,9 GG,44,0,,10,10,10 \
    GH,233,0,,9,9,9 GI,350,,,8,8,8 GL,299,,,6,6,6 GM,220,,,7,7,9 GN,224,,,8,9,9 GP,590,0,,9,9,9 \
    GQ,240,,,9,9,9 GR,30,,,10,10,10 GT,502,,,8,8,8 GU,1,1,011,10,10,10 GW,245,,,9,9,9 \
    GY,592,,001,7,7,7 HK,852,,,8,8,8 HN,504,,,8,8,8 HR,385,0,,8,8,9 HT,509,,,8,8,8 HU,36,06,,8,9,9 \
    ID,62,0,?,7,9,12 IE,353,0,,7,9,10 IL,972,0,,8,9,12 IM,44,0,,10,10,10 IN,91,0,,10,10,10 \
    IO,246,,,7,7,7 IQ,964,0,,8,10,10 IR,98,0,,6,10,10 IS,354,,,7,7,9 IT,39,,,6,9,12 \
    JE,44,0,,10,10,10 JM,1,1,011,10,10,10 JO,962,0,,8,9,9 JP,81,0,010,9,10,10 KE,254,0,000,7,9,9 \
    KG,996,0,,9,9,9 KH,855,0,?,8,8,9 KI,686,0,,5,8,8 KM,269,,,7,7,7 KN,1,1,011,10,10,10 \
    KP,850,0,,8,10,10 KR,82,0,?,5,9,10 KW,965,,,8,8,8 KY,1,1,011,10,10,10 KZ,7,8,810,10,10,10 \
    LA,856,0,,8,9,10 LB,961,0,,7,7,8 LC,1,1,011,10,10,10 LI,423,0,,7,7,9 LK,94,0,,9,9,9 \
    LR,231,0,,7,7,9 LS,266,,,8,8,8 LT,370,0,,8,8,8 LU,352,,,4,9,11 LV,371,,,8,8,8 LY,218,0,,9,9,9 \
    MA,212,0,,9,9,9 MC,377,0,,8,8,9 MD,373,0,,8,8,8 ME,382,0,,8,8,8 MF,590,0,,9,9,9 MG,261,0,,9,9,9 \
    MH,692,1,011,7,7,7 MK,389,0,,8,8,8 ML,223,,,8,8,8 MM,95,0,,6,7,10 MN,976,0,001,8,8,10 \
    MO,853,,,8,8,8 MP,1,1,011,10,10,10 MQ,596,0,,9,9,9 MR,222,,,8,8,8 MS,1,1,011,10,10,10 \
    MT,356,,,8,8,8 MU,230,,020,7,8,8 MV,960,,,7,7,7 MW,265,0,,7,9,9 MX,52,,,10,10,10 \
    MY,60,0,,8,9,10 MZ,258,,,8,9,9 NA,264,0,,8,9,9 NC,687,,,6,6,6 NE,227,,,8,8,8 NF,672,,,6,6,6 \
    NG,234,0,009,10,10,10 NI,505,,,8,8,8 NL,31,0,,9,9,11 NO,47,,,8,8,8 NP,977,0,,8,10,10 \
    NR,674,,,7,7,7 NU,683,,,4,4,7 NZ,64,0,,8,8,10 OM,968,,,8,8,8 PA,507,,,7,7,8 PE,51,0,,8,9,9 \
    PF,689,,,8,8,8 PG,675,,,7,8,8 PH,63,0,,6,10,10 PK,92,0,,9,10,10 PL,48,,,7,9,9 PM,508,0,,6,6,9 \
    PR,1,1,011,10,10,10 PS,970,0,,8,9,9 PT,351,,,9,9,9 PW,680,,?,7,7,7 PY,595,0,,7,9,9 \
    QA,974,,,8,8,8 RE,262,0,,9,9,9 RO,40,0,,6,9,9 RS,381,0,,7,8,12 RU,7,8,810,10,10,10 \
    RW,250,0,,8,9,9 SA,966,0,,9,9,9 SB,677,,,5,5,7 SC,248,,,7,7,7 SD,249,0,,9,9,9 SE,46,0,,7,9,9 \
    SG,65,,?,8,8,8 SH,290,,,4,5,5 SI,386,0,,8,8,8 SJ,47,,,8,8,8 SK,421,0,,6,9,9 SL,232,0,,8,8,8 \
    SM,378,,,8,8,10 SN,221,,,9,9,9 SO,252,0,,6,7,9 SR,597,,,6,7,7 SS,211,0,,9,9,9 ST,239,,,7,7,7 \
    SV,503,,,8,8,8 SX,1,1,011,10,10,10 SY,963,0,,8,9,9 SZ,268,,,8,8,8 TA,290,,,4,4,4 \
    TC,1,1,011,10,10,10 TD,235,,,8,8,8 TG,228,,,8,8,8 TH,66,0,?,8,9,9 TJ,992,,810,9,9,9 \
    TK,690,,,4,4,7 TL,670,,,7,8,8 TM,993,8,810,8,8,8 TN,216,,,8,8,8 TO,676,,,5,7,7 \
    TR,90,0,,10,10,10 TT,1,1,011,10,10,10 TV,688,,,5,6,7 TW,886,0,?,8,9,9 TZ,255,0,?,9,9,9 \
    UA,380,0,,9,9,9 UG,256,0,?,9,9,9 US,1,1,011,10,10,10 UY,598,0,,8,8,8 UZ,998,,,9,9,9 \
    VA,39,,,6,9,11 VC,1,1,011,10,10,10 VE,58,0,,10,10,10 VG,1,1,011,10,10,10 VI,1,1,011,10,10,10 \
    VN,84,0,,9,9,10 VU,678,,,5,7,7 WF,681,,,6,6,6 WS,685,,0,5,7,10 XK,383,0,,8,8,12 YE,967,0,,7,9,9 \
    YT,262,0,,9,9,9 ZA,27,0,,5,5,9 ZM,260,0,,9,9,9 ZW,263,0,,9,9,9";

/// The country in which national phone numbers are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub(super) calling_code: &'static str,
    pub(super) trunk_prefix: &'static str,
    /// `None` where it varies with the carrier.
    pub(super) exit_prefix: Option<&'static str>,
    pub(super) shortest: usize,
    pub(super) shortest_mobile: usize,
    pub(super) longest: usize,
}

impl Region {
    /// For numbers that have their country's calling code but have lost the plus sign.
    const INTERNATIONAL: Self = Self {
        calling_code: "",
        trunk_prefix: "",
        exit_prefix: Some("00"),
        shortest: 7,
        shortest_mobile: 7,
        longest: 15,
    };

    /// The region with a two-letter code such as `GB`, or `international` for numbers that start
    /// with a calling code.
    pub fn named(name: &str) -> Result<Self> {
        if name.eq_ignore_ascii_case("international") {
            return Ok(Self::INTERNATIONAL);
        }
        let name = if name.eq_ignore_ascii_case("UK") { "GB" } else { name };
        let plan = plans().find(|plan| plan[..2].eq_ignore_ascii_case(name));
        let why = "a region is a country's two letters, such as US or DE, or \"international\"";
        plan.and_then(Self::parse).ok_or_else(|| ErrorKind::InvalidInput.because(why))
    }

    /// The region whose calling code an international number starts with.
    pub(super) fn of_number(digits: &str) -> Option<Self> {
        let has_code =
            |plan: &&str| plan.split(',').nth(1).is_some_and(|it| digits.starts_with(it));
        plans().find(has_code).and_then(Self::parse)
    }

    fn parse(plan: &'static str) -> Option<Self> {
        let mut fields = plan.split(',').skip(1);
        let (calling_code, trunk_prefix) = (fields.next()?, fields.next()?);
        let exit_prefix = match fields.next()? {
            "" => Some("00"),
            "?" => None,
            digits => Some(digits),
        };
        let mut length = || fields.next()?.parse().ok();
        let (shortest, shortest_mobile, longest) = (length()?, length()?, length()?);
        Some(Self { calling_code, trunk_prefix, exit_prefix, shortest, shortest_mobile, longest })
    }
}

fn plans() -> impl Iterator<Item = &'static str> {
    PLANS.split(' ')
}

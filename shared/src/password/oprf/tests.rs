use super::*;

/// RFC 9497, appendix A.1.1: input, blinded element, evaluated element and output.
const VECTORS: [[&str; 4]; 2] = [
    [
        "00",
        "609a0ae68c15a3cf6903766461307e5c8bb2f95e7e6550e1ffa2dc99e412803c",
        "7ec6578ae5120958eb2db1745758ff379e77cb64fe77b0b2d8cc917ea0869c7e",
        "527759c3d9366f277d8c6020418d96bb393ba2afb20ff90df23fb7708264e2f3\
         ab9135e3bd69955851de4b1f9fe8a0973396719b7912ba9ee8aa7d0b5e24bcf6",
    ],
    [
        "5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a",
        "da27ef466870f5f15296299850aa088629945a17d1f5b7f5ff043f76b3c06418",
        "b4cbf5a4f1eeda5a63ce7b77c7d23f461db3fcab0dd28e4e17cecb5c90d02c25",
        "f4a74c9c592497375e796aa837e907b1a045d34306a749db9f34221f7e750cb4\
         f2a6413a6bf6fa5e19ba6348eb673934a722a7ede2e7621306d18951e7cf2c73",
    ],
];
const BLIND: &str = "64d37aed22a27f5191de1c1d69fadb899d8862b58eb4220029e036ec4c1f6706";

#[test]
fn matches_the_published_vectors() {
    let key = OprfKey::derive(&[0xa3; 32], b"test key");
    let state = || OprfClient::<Ristretto255>::deserialize(&hex::decode(BLIND).unwrap()).unwrap();
    for vector in VECTORS {
        let [input, blinded, evaluated, output] = vector.map(|text| hex::decode(text).unwrap());
        let ours =
            OprfClient::<Ristretto255>::deterministic_blind_unchecked(&input, state().get_blind());
        assert_eq!(ours.unwrap().message.serialize()[..], blinded);
        let answer = key.evaluate(&blinded.try_into().unwrap()).unwrap();
        assert_eq!(answer[..], evaluated);

        let published = Blind { input: input.clone().into(), state: state() };
        let (fresh, element) =
            Blind::new(input.clone().into(), &mut Rng::from_test_seed(1)).unwrap();
        let tokens = [
            published.finalize(&answer),
            fresh.finalize(&key.evaluate(&element).unwrap()),
            key.token(&input),
        ];
        for token in tokens {
            assert_eq!(token.unwrap().0.as_flattened(), output);
        }
    }
}

#[test]
fn the_slow_hash_depends_on_its_cost_and_its_key() {
    let hash = |seed, memory_kib, passes| {
        let cost = Some(SlowHash { memory_kib, passes });
        harden(&OprfKey::from_seed(&[seed; 32]).protection(cost), b"input")
            .map(|hash| hash.to_vec())
    };
    let usual = hash(1, 8, 1).unwrap();
    assert_eq!(hash(1, 8, 1).unwrap(), usual);
    for other in [hash(2, 8, 1), hash(1, 16, 1), hash(1, 8, 2)] {
        assert_ne!(other.unwrap(), usual);
    }
    assert!(hash(1, 7, 1).is_err() && hash(1, 8, 0).is_err() && hash(1, u32::MAX, 1).is_err());
}

#[test]
fn a_seal_opens_only_whole_and_under_its_own_key() {
    let key = OprfKey::from_seed(&[1; 32]);
    let [token, other] = [b"one", b"two"].map(|input| key.token(input).unwrap());
    let sealed = token.seal(b"value").unwrap();
    assert_eq!(sealed.len(), 5 + SEAL_BYTES);
    assert_eq!(token.unseal(&sealed).unwrap(), b"value");
    assert!(other.unseal(&sealed).is_err());
    for at in 0..sealed.len() {
        let mut damaged = sealed.clone();
        damaged[at] ^= 1;
        assert!(token.unseal(&damaged).is_err() && token.unseal(&sealed[..at]).is_err());
    }
}

#[test]
fn a_changed_value_gets_another_key_stream() {
    let token = OprfKey::from_seed(&[1; 32]).token(b"key").unwrap();
    let [old, again, new] =
        [b"balance: 100", b"balance: 100", b"balance: 200"].map(|value| token.seal(value).unwrap());
    assert_eq!(old, again);
    assert_ne!(old[NONCE_BYTES..][..8], new[NONCE_BYTES..][..8]);
}

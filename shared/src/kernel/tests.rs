//! Every kernel that this CPU has, against the portable one and against plain arithmetic.

use super::fft::Fft;
use super::*;
use crate::math::Rng;

const PORTABLE: Kernel = Kernel(Isa::Portable);
/// The smallest and largest primes that matter, both 1 modulo 2^14.
const PRIMES: [u64; 2] = [65_537, 281_474_976_694_273];

/// Random residues, and those that push lazy sums furthest.
fn polynomials(q: u64, degree: usize, rng: &mut Rng) -> Vec<Vec<u64>> {
    let random = (0..degree).map(|_| rng.below(q)).collect();
    let extremes = (0..degree).map(|_| rng.below(2) * (q - 1)).collect();
    vec![random, extremes, vec![0; degree], vec![q - 1; degree], vec![q / 2; degree]]
}

fn negacyclic_product(a: &[u64], b: &[i64]) -> Vec<i128> {
    let mut product = vec![0; a.len()];
    for (i, &x) in a.iter().enumerate() {
        for (j, &y) in b.iter().enumerate() {
            let sign = if i + j < a.len() { 1 } else { -1 };
            product[(i + j) % a.len()] += sign * i128::from(x) * i128::from(y);
        }
    }
    product
}

#[test]
#[cfg(target_arch = "aarch64")]
fn arm_has_a_tuned_kernel() {
    assert_eq!(Kernel::fastest().name(), "neon");
    if std::env::var("QEMU_CPU").is_ok_and(|cpu| cpu == "max") {
        assert_eq!(Kernel::fastest(), Kernel(Isa::I8mm));
    }
}

#[test]
fn an_unknown_kernel_is_refused_with_the_known_ones() {
    assert!(Kernel::force("sse9").unwrap_err().message().contains("portable"));
}

#[test]
fn transforms_equal_the_portable_ones() {
    let mut rng = Rng::from_test_seed(1);
    for (q, log_degree) in PRIMES.into_iter().flat_map(|q| (6..=13).map(move |log| (q, log))) {
        let tables = NttTables::new(Modulus::new(q), 1 << log_degree);
        for poly in polynomials(q, tables.degree(), &mut rng) {
            for transform in [Kernel::forward_ntt, Kernel::inverse_ntt] {
                let mut expected = poly.clone();
                transform(PORTABLE, &tables, &mut expected);
                for kernel in Kernel::available() {
                    let mut result = poly.clone();
                    transform(kernel, &tables, &mut result);
                    assert!(result == expected, "{kernel:?}, q {q}, degree 2^{log_degree}");
                }
            }
        }
    }
}

#[test]
fn transforms_multiply_polynomials() {
    let mut rng = Rng::from_test_seed(2);
    for (q, kernel) in PRIMES.into_iter().flat_map(|q| Kernel::available().map(move |k| (q, k))) {
        let tables = NttTables::new(Modulus::new(q), 128);
        let [mut a, mut b] = [(); 2].map(|()| polynomials(q, 128, &mut rng).remove(0));
        let expected = negacyclic_product(&a, bytemuck::cast_slice(&b));
        let mut product = vec![0; 128];
        kernel.forward_ntt(&tables, &mut a);
        kernel.forward_ntt(&tables, &mut b);
        kernel.mul_add(tables.modulus, &mut product, &a, &b);
        kernel.inverse_ntt(&tables, &mut product);
        assert!(
            product.iter().zip(expected).all(|(&x, y)| i128::from(x) == y.rem_euclid(q.into()))
        );
    }
}

#[test]
fn pointwise_products_equal_plain_arithmetic() {
    let mut rng = Rng::from_test_seed(3);
    for (q, kernel) in PRIMES.into_iter().flat_map(|q| Kernel::available().map(move |k| (q, k))) {
        let (modulus, polys) = (Modulus::new(q), polynomials(q, 24, &mut rng));
        let pairs: Vec<_> = (0..25).map(|i| (&polys[i / 5][..], &polys[i % 5][..])).collect();
        let foreign = polynomials(1 << 48, 24, &mut rng).remove(1);
        let mut sum = polys[0].clone();
        kernel.dot(modulus, &mut sum, &pairs);
        kernel.mul_add_scalar(modulus, &mut sum, &foreign, q - 2);
        for i in 0..24 {
            let terms = pairs
                .iter()
                .map(|(a, b)| (a[i], b[i]))
                .chain([(foreign[i], q - 2), (polys[0][i], 1)]);
            let expected: u128 = terms.map(|(a, b)| u128::from(a) * u128::from(b)).sum();
            assert_eq!(u128::from(sum[i]), expected % u128::from(q), "{kernel:?}");
        }
    }
}

#[test]
fn scans_equal_plain_arithmetic() {
    let mut rng = Rng::from_test_seed(4);
    let cases = [(1, 1, 20), (7, 17, 24), (64, 64, 25), (1029, 81, 32), (2051, 112, 24)];
    for ((height, width, bits), fill) in cases
        .into_iter()
        .flat_map(|case| [None, Some(0), Some(0x80), Some(0x7f)].map(|fill| (case, fill)))
    {
        let table: Vec<u8> =
            (0..height * width).map(|_| fill.unwrap_or(rng.word() as u8)).collect();
        let mut stored = vec![0xee; matrix::bytes(height, width)];
        matrix::arrange(height, &mut stored, |row, out| {
            out[..width].copy_from_slice(&table[row * width..][..width])
        });
        let squares = table.iter().step_by(width).map(|&byte| i64::from(byte as i8).pow(2) as u64);
        assert_eq!(
            matrix::squared_norms(&stored[..matrix::bytes(height, 1)])[0],
            squares.sum::<u64>()
        );

        let mask = u32::MAX >> (32 - bits);
        let random = (0..8 + height).map(|_| rng.word() as u32 & mask).collect();
        // These give limbs at both ends of their ranges, however a kernel splits them.
        let edges = [mask, 0x8000, 0x0080_0000, 0x007f_0000, 0x7f7f_7f7f, 0x7f7f_7f80];
        let queries: Vec<Vec<u32>> =
            [random].into_iter().chain(edges.map(|edge| vec![edge & mask; 8 + height])).collect();
        for (kernel, count) in Kernel::available().flat_map(|it| [(it, 1), (it, 3), (it, 7)]) {
            let factors: Vec<_> =
                queries[..count].iter().map(|query| kernel.scan_vector(query, bits)).collect();
            let sums = kernel.scan(&stored, height, &factors.iter().collect::<Vec<_>>(), 8);
            for (query, column) in (0..count).flat_map(|query| (0..width).map(move |c| (query, c)))
            {
                let products = (0..height).map(|row| {
                    i64::from(queries[query][8 + row])
                        * i64::from(table[row * width + column] as i8)
                });
                assert_eq!(
                    sums[query][column] & mask,
                    products.sum::<i64>() as u32 & mask,
                    "{kernel:?}"
                );
            }
        }
    }
}

#[test]
fn packing_products_equal_plain_arithmetic() {
    let mut rng = Rng::from_test_seed(5);
    let mask = (1 << PACK_BITS) - 1;
    for (strips, columns, fill) in
        [(1, 3, None), (5, 2048, None), (4, 300, Some(i32::MIN)), (2, 2048, Some(i32::MAX))]
    {
        let entries: Vec<i32> =
            (0..strips * columns * 16).map(|_| fill.unwrap_or(rng.word() as i32)).collect();
        let stored: Vec<u8> =
            entries.iter().flat_map(|&entry| pack_word(entry).to_le_bytes()).collect();
        let mut keys =
            [(); 4].map(|()| (0..columns).map(|_| rng.word() & mask).collect::<Vec<_>>());
        keys[1].fill(mask);
        for (kernel, count) in Kernel::available().flat_map(|it| [(it, 1), (it, 2), (it, 4)]) {
            let products = kernel.pack(&stored, &keys.each_ref().map(Vec::as_slice)[..count]);
            for (key, row) in (0..count).flat_map(|key| (0..16 * strips).map(move |row| (key, row)))
            {
                let entry =
                    |x: usize| i128::from(entries[(row / 16 * columns + x) * 16 + row % 16]);
                let expected: i128 =
                    (0..columns).map(|x| entry(x) * i128::from(keys[key][x])).sum();
                assert_eq!(products[key][row] & mask, expected as u64 & mask, "{kernel:?}");
            }
        }
    }
}

#[test]
fn fft_products_are_exact() {
    let (fft, mut rng) = (Fft::new(2048), Rng::from_test_seed(6));
    let secrets = [(0..2048).map(|_| rng.ternary()).collect(), vec![1; 2048]];
    let polys = polynomials(1 << 48, 2048, &mut rng);
    for (poly, secret) in
        [(&polys[0], &secrets[0]), (&polys[1], &secrets[0]), (&polys[3], &secrets[1])]
    {
        let mut product = vec![0; 2048];
        fft.product(&fft.wide(poly), &fft.ternary(secret), &mut product);
        let secret: Vec<i64> = secret.iter().map(|&s| s.into()).collect();
        assert!(product.into_iter().map(i128::from).eq(negacyclic_product(poly, &secret)));
    }
}

/// The largest bytes times the largest halves, in the longest sum, come closest to the error bound.
#[test]
fn column_products_are_exact() {
    let (q, mut rng) = (Modulus::new(PRIMES[1]), Rng::from_test_seed(7));
    let largest = (1 << 47) - (1 << 23) - 1;
    for (pieces, rows, offset, is_extreme) in
        [(1, 8, 2040, false), (13, 2048, 0, true), (2, 1200, 96, false)]
    {
        let mut draw = |extreme: i64, bound: u64| match is_extreme {
            true => extreme,
            false => rng.below(2 * bound) as i64 - bound as i64,
        };
        let bytes: Vec<i64> = (0..rows * 16).map(|_| draw(-128, 128)).collect();
        let poly: [i64; 2048] = std::array::from_fn(|_| draw(largest, 1 << 47));
        let mut tiles = vec![0; bytes.len()];
        matrix::arrange(rows, &mut tiles, |row, out| {
            out.iter_mut().zip(&bytes[16 * row..]).for_each(|(to, &from)| *to = from as u8);
        });
        let multiplier = &columns::Multiplier::new(&poly);
        let pieces: Vec<_> =
            (0..pieces).map(|_| columns::Piece { tiles: &tiles, offset, multiplier }).collect();
        let residues = poly.map(|x| q.lift(x));
        let expected = |column: usize| -> Vec<i128> {
            let mut factor = vec![0; 2048];
            (0..rows).for_each(|row| {
                factor[offset + row] = bytes[16 * row + column] * pieces.len() as i64
            });
            let product = negacyclic_product(&residues, &factor).into_iter();
            product.map(|x| x.rem_euclid(q.value().into())).collect()
        };
        let expected: Vec<_> = (0..9).map(expected).collect();
        let check = |run: &dyn Fn(columns::Visit)| {
            let mut products = Vec::<Vec<i128>>::new();
            run(&mut |_, product| {
                products.push(product.map(|x| x.rem_euclid(q.value() as i64).into()).to_vec());
            });
            products == expected
        };
        for kernel in Kernel::available() {
            assert!(check(&|visit| kernel.column_products(q, &pieces, 9, visit)), "{kernel:?}");
        }
        // The widest kernel's arithmetic, on any CPU.
        assert!(check(&|visit| columns::products::<8, [f64; 8]>((1 << 14) - 1, &pieces, 9, visit)));
    }
}

#[test]
fn keyed_hashes_equal_the_library_s() {
    let (mut rng, mut key) = (Rng::from_test_seed(8), [0; 32]);
    rng.fill(&mut key);
    for (count, length) in [(0, 20), (1, 16), (137, 20), (128, 16)] {
        let mut inputs = vec![[0; 20]; count];
        inputs.iter_mut().for_each(|input| rng.fill(&mut input[..length]));
        let hash = |input: &[u8; 20]| {
            blake3::keyed_hash(&key, &input[..length]).as_bytes().as_chunks().0[0]
        };
        for kernel in Kernel::available() {
            let expected: Vec<[u8; 16]> = inputs.iter().map(hash).collect();
            assert_eq!(kernel.keyed_hashes(&key, length, &inputs), expected, "{kernel:?}");
        }
    }
}

/// `npm run bench:neon` counts the instructions of this, with `SCANS` at 1 and at 2.
#[test]
#[ignore = "a benchmark"]
fn scans_to_count() {
    let number = |name, usual| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let (height, kernel, bits) = (2048, Kernel::fastest(), number("BITS", 24) as u32);
    let vector = kernel.scan_vector(&vec![3; height], bits);
    let (matrix, queries) = (vec![1; height * 64], vec![&vector; number("QUERIES", 1)]);
    for _ in 0..number("SCANS", 1) {
        assert_eq!(kernel.scan(&matrix, height, &queries, 0)[0][0], 3 * height as u32);
    }
}

#[test]
fn plain_reads_touch_every_byte() {
    let mut bytes = vec![0; 64 * 37 + 5];
    for at in 0..bytes.len() {
        bytes[at] = 9;
        assert!(PLAIN_READS.iter().all(|read| read(&bytes) == 9));
        bytes[at] = 0;
    }
}

//! A kernel peer: four elementwise operations on contiguous f32, on one thread.
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, fs, io, ptr};

struct Plan {
    /// x's header serves for the output too.
    header: Vec<u8>,
    x: Vec<f32>,
    out: Vec<f32>,
    op: String,
    alpha: f32,
}

impl Plan {
    fn new(op: &str, keys: &HashMap<&str, &str>, folder: &Path) -> io::Result<Plan> {
        let mut header = fs::read(folder.join("x.npy"))?;
        let data = header.split_off(10 + usize::from(u16::from_le_bytes([header[8], header[9]])));
        let x: Vec<f32> =
            data.chunks(4).map(|b| f32::from_le_bytes([b[0], b[1], b[2], b[3]])).collect();
        let alpha = keys.get("alpha").map_or(1.0, |text| text.parse().unwrap());
        Ok(Plan { header, out: x.clone(), x, op: op.to_string(), alpha })
    }

    fn map(&mut self, function: impl Fn(f32) -> f32) {
        self.out.iter_mut().zip(&self.x).for_each(|(out, &x)| *out = function(x));
    }

    fn step(&mut self) {
        let alpha = self.alpha;
        match self.op.as_str() {
            "relu" => self.map(|x| if x < 0.0 { 0.0 } else { x }),
            "sqrt" => self.map(f32::sqrt),
            "exp" => self.map(f32::exp),
            _ => self.map(|x| alpha * x),
        }
    }
}

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::var_os("KERNELS_DATA").expect("KERNELS_DATA is not set"));
    // Read anew for each iteration, so that the optimiser can't merge them.
    let step: fn(&mut Plan) = Plan::step;
    let mut plan = None;
    println!("ready 1");
    for line in io::stdin().lines() {
        let line = line?;
        match (&line.split(' ').collect::<Vec<_>>()[..], &mut plan) {
            (["prepare", op, fields @ ..], _) => {
                let keys: HashMap<_, _> = fields.iter().filter_map(|f| f.split_once('=')).collect();
                let in_order =
                    keys["perm"].split('_').enumerate().all(|(i, axis)| axis == i.to_string());
                if keys["dtype"] == "f32" && in_order {
                    plan = Some(Plan::new(op, &keys, &folder)?);
                    println!("ok a loop on one thread");
                } else {
                    println!("unsupported it takes contiguous f32 only");
                }
            }
            (["run"], Some(plan)) => {
                plan.step();
                let mut file = plan.header.clone();
                file.extend(plan.out.iter().flat_map(|value| value.to_le_bytes()));
                fs::write(folder.join("out.npy"), file)?;
                println!("ok");
            }
            (["time", count], Some(plan)) => {
                let start = Instant::now();
                for _ in 0..count.parse::<u64>().unwrap() {
                    (unsafe { ptr::read_volatile(&step) })(plan);
                }
                println!("ok {}", start.elapsed().as_secs_f64());
            }
            _ => println!("error unknown request"),
        }
    }
    Ok(())
}

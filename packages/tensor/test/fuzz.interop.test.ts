import { fuzzTorch } from "./torch-fuzz.js";

fuzzTorch(20_000);

import { fuzzGguf } from "./gguf-fuzz.js";
import { fuzzTorch } from "./torch-fuzz.js";

fuzzTorch(20_000);
fuzzGguf(50_000);

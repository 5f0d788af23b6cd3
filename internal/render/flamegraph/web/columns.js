// Opens what Go's pack.go packs.

/** @import { Packed, PackedCosts } from "flamegraph/types.js" */

/** @typedef {{samples: Float64Array, weights: Float64Array}} CostColumns */

/** @param {Packed} packed */
function unpack(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) {
    bytes[i] = text.charCodeAt(i);
  }
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

/**
 * @param {Packed} packed
 * @returns {Promise<unknown>}
 */
export function openJSON(packed) {
  return unpack(packed).json();
}

/** @param {Packed} packed */
export async function openColumn(packed) {
  const bytes = new Uint8Array(await unpack(packed).arrayBuffer());
  return readVarints(bytes);
}

/**
 * It multiplies, since a shift keeps only 32 bits.
 * @param {Uint8Array} bytes
 */
function readVarints(bytes) {
  const values = new Float64Array(bytes.length);
  let count = 0;
  let place = 1;
  for (let i = 0; i < bytes.length; i++) {
    values[count] += (bytes[i] & 0x7f) * place;
    if (bytes[i] < 0x80) {
      count++;
      place = 1;
    } else {
      place *= 0x80;
    }
  }
  return values.subarray(0, count);
}

/**
 * @param {PackedCosts} packed
 * @returns {Promise<CostColumns>}
 */
export async function openCosts(packed) {
  const [samples, surplus] = await Promise.all([packed.samples, packed.surplus].map(openColumn));
  return { samples, weights: weigh(samples, surplus) };
}

/**
 * @param {Float64Array} samples
 * @param {Float64Array} surplus signed, with the sign in the lowest bit
 */
function weigh(samples, surplus) {
  const weights = new Float64Array(samples.length);
  let period = 0;
  let next = 0;
  for (let i = 0; i < samples.length; i++) {
    if (samples[i] > 0) {
      const half = surplus[next++] / 2;
      weights[i] = samples[i] * period + (Number.isInteger(half) ? half : -half - 0.5);
      period = Math.floor(weights[i] / samples[i]);
    }
  }
  return weights;
}

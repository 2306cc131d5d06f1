// The cases of the judged log that the page holds, each with its row of `score` (report/cases.py).

async function unpackCases(packed) {
  const { names, codes, offsets, waits, ...columns } = await unpack(packed);

  /** Of a long case only a stretch is held, from the index `first`. */
  class HeldCase {
    #stretch(values) {
      return values.subarray(offsets[this.number], offsets[this.number + 1]);
    }

    #eventAt(position) {
      const isThere = position >= 1 && position <= this.length;
      return isThere ? names[codes[offsets[this.number] + position - 1 - this.first]] : null;
    }

    get event() {
      return this.#eventAt(this.position);
    }

    get previous() {
      return this.#eventAt(this.position - 1);
    }

    get last() {
      return this.first + this.waits.length === this.length ? this.#eventAt(this.length) : null;
    }

    get events() {
      return Array.from(this.#stretch(codes), (code) => names[code]);
    }

    get waits() {
      return this.#stretch(waits);
    }
  }
  return rowsOf(columns, HeldCase);
}

const heldCases = run ? await unpackCases(run.cases) : [];
const worstFirst = (cases) => cases.sort((a, b) => b.deviation - a.deviation);
const flaggedCases = worstFirst(heldCases.filter((held) => held.status === "flagged"));
const heldById = new Map(heldCases.map((held) => [held.case, held]));

/** Every case of the log, unless it has too many (report/statuses.py). Only a held one has `events`. */
const knownCases = !run?.statuses
  ? heldCases
  : rowsOf(await unpack(run.statuses)).map((row) => {
      const held = heldById.get(row.case);
      return held?.status === row.status && held.length === row.length ? held : row;
    });

/** For each graph, the steps of the judged log that it lacks (report/new_steps.py). */
const newSteps = await mapValues(run?.newSteps ?? {}, async (packed) => rowsOf(await unpack(packed)));

/** A few cases of the judged log that pass a box or a step. */
function examplesOf(place) {
  const { examples, count } = runLog.figures[place.view.name][place.kind];
  const each = examples.length / count.length;
  const numbers = place.id === NOT_COUNTED ? [] : examples.subarray(each * place.id, each * (place.id + 1));
  return [...numbers].filter((number) => number >= 0).map((number) => heldCases[number]);
}

/** For some traces of spans, by their id: their `size`, and their `spans` (report/spans.py). */
const waterfallRows = run ? rowsOf(await unpack(run.waterfalls)) : [];
const waterfalls = new Map(waterfallRows.filter((row) => row.size > 0).map((row) => [row.case, row]));

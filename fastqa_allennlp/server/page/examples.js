// Invented places and events.

const LIGHTHOUSE =
  "The lighthouse on Skerrow Point was designed by the engineer Marit Halden and first lit in 1874. Its tower is 41 metres tall and is built of granite that was shipped from the quarries at Dunmere. For ninety years three keepers took turns to wind the clockwork that turned the lens.\n\nThe light was automated in 1964, after a storm cut the island off for five weeks. The keepers' cottage now houses a bird observatory, whose volunteers count about 12,000 puffins each summer.";

export const EXAMPLES = [
  { name: "Lighthouse", question: "Who designed the lighthouse?", passage: LIGHTHOUSE },
  {
    name: "Bread",
    question: "What gives sourdough its sour taste?",
    passage:
      "A sourdough starter is a paste of flour and water in which wild yeasts and bacteria live together. The yeasts release carbon dioxide, which makes the dough rise. The sour taste comes from lactic acid, which the bacteria produce as they feed. A starter kept at room temperature needs fresh flour every day, but one in a refrigerator can wait for a week.",
  },
  {
    name: "Office move",
    question: "Where should bicycles be left?",
    passage:
      "📦 The office moves to Alder Street on 14 March. Please pack your desk by Thursday evening and label each crate with your floor number. 🚲 Bicycles should be left in the north courtyard until the new racks arrive. The café on the ground floor opens a week later.",
  },
  { name: "Not in the text", question: "Which team won the football final?", passage: LIGHTHOUSE },
];

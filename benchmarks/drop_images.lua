-- A Pandoc filter. Without it, Pandoc would fetch the images.
function Image() return {} end

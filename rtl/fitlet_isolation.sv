// An isolation switch: the static logic sees zeros while a block is not in its region.
module fitlet_isolation #(
  parameter int Width = 1
) (
  input  logic             connected_i,
  input  logic [Width-1:0] block_i,
  output logic [Width-1:0] static_o
);
  assign static_o = connected_i ? block_i : '0;
endmodule

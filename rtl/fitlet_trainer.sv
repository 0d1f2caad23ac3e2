// The four blocks of SMO, their controller, and the memories of alpha and F.
//
// Reference: fitlet::embedded::FixedSvm, matched bit for bit.
module fitlet_trainer #(
  parameter  int IntBits        = 6,
  parameter  int FracBits       = 18,
  parameter  int GuardBits      = 4,
  parameter  int InputBits      = 19,
  parameter  int InputFracBits  = 18,
  parameter  int Lanes          = 6,
  parameter  int MaxFeatures    = 132,
  parameter  int RowBits        = 10,
  parameter  int ChunkBits      = 5,
  parameter  bit Reconfigure    = 1'b0,
  parameter  int BitstreamBytes = 109600,
  parameter  int PortBytes      = 4,
  parameter  int PortMHz        = 100,
  parameter  int ClockMHz       = 50,
  localparam int AlphaBits      = IntBits + FracBits - 1,
  localparam int FBits          = IntBits + FracBits + GuardBits,
  localparam int WordBits       = Lanes * InputBits
) (
  input  logic                 clk_i,
  input  logic                 rst_i,
  input  logic                 train_i,
  output logic                 busy_o,

  // These hold while it is busy.
  input  logic [RowBits:0]     rows_i,
  input  logic [RowBits-1:0]   last_row_i,
  input  logic [ChunkBits-1:0] last_chunk_i,
  input  logic [AlphaBits-1:0] c_i,
  input  logic [4:0]           gamma_log2_i,
  input  logic [FBits-2:0]     epsilon_i,
  input  logic [31:0]          limit_i,

  input  logic                 label_write_i,
  input  logic [RowBits-1:0]   label_row_i,
  input  logic                 label_positive_i,

  // After fetch_o, the words of the pair's rows and then of all rows.
  output logic                 fetch_o,
  output logic [RowBits-1:0]   up_o,
  output logic [RowBits-1:0]   low_o,
  input  logic                 word_valid_i,
  input  logic [WordBits-1:0]  word_i,

  output logic                 reload_o,
  output logic                 reload_kernel_o,

  // The result. While it is idle, alpha_o and f_o follow result_row_i by a cycle.
  output logic                 converged_o,
  output logic                 at_limit_o,
  output logic                 stalled_o,
  output logic                 overflow_o,
  output logic [31:0]          iterations_o,
  output logic [FBits-1:0]     bias_o,
  input  logic [RowBits-1:0]   result_row_i,
  output logic [AlphaBits-1:0] alpha_o,
  output logic [FBits-1:0]     f_o
);
  logic judged, pass_done, reloading, reloaded, optimised;
  logic optimiser_start, optimiser_connected, kernel_connected;

  fitlet_controller u_controller (
    .clk_i, .rst_i, .train_i, .busy_o, .judged_i(judged),
    .stop_i(converged_o || at_limit_o || stalled_o), .optimised_i(optimised),
    .pass_done_i(pass_done), .reloading_o(reloading), .kernel_next_o(reload_kernel_o),
    .reloaded_i(reloaded), .optimiser_start_o(optimiser_start),
    .optimiser_connected_o(optimiser_connected), .kernel_start_o(fetch_o),
    .kernel_connected_o(kernel_connected)
  );

  if (Reconfigure) begin : g_timer
    fitlet_reload_timer #(
      .BitstreamBytes(BitstreamBytes), .PortBytes(PortBytes), .PortMHz(PortMHz), .ClockMHz(ClockMHz)
    ) u_timer (.clk_i, .reloading_i(reloading), .reloaded_o(reloaded));
  end else begin : g_no_timer
    assign reloaded = 1'b1;
  end
  assign reload_o = reloading && !reloaded;

  // The optimiser and the kernel: the two blocks that can share a region.

  logic [AlphaBits-1:0] wanted_step, new_alpha, step;
  logic                 positive, read_low, alpha_write;

  logic                 o_rst, o_start, o_positive, o_read_low, o_write, o_done;
  logic [AlphaBits-1:0] o_c, o_wanted_step, o_alpha, o_new_alpha, o_step;

  fitlet_socket #(
    .Reconfigure(Reconfigure), .InputBits(3 + 3 * AlphaBits), .OutputBits(3 + 2 * AlphaBits)
  ) u_optimiser_socket (
    .clk_i, .start_i(optimiser_start), .connected_i(optimiser_connected),
    .static_i({rst_i, optimiser_start, positive, c_i, wanted_step, alpha_o}),
    .block_o({o_rst, o_start, o_positive, o_c, o_wanted_step, o_alpha}),
    .block_i({o_read_low, o_write, o_done, o_new_alpha, o_step}),
    .static_o({read_low, alpha_write, optimised, new_alpha, step})
  );
  fitlet_optimiser #(.AlphaBits(AlphaBits)) u_optimiser (
    .clk_i, .rst_i(o_rst), .start_i(o_start), .c_i(o_c), .wanted_step_i(o_wanted_step),
    .read_low_o(o_read_low), .alpha_i(o_alpha), .positive_i(o_positive), .write_o(o_write),
    .alpha_o(o_new_alpha), .done_o(o_done), .step_o(o_step)
  );

  logic                 kernel_valid, k_start, k_word_valid, k_valid;
  logic [FracBits:0]    kernel, k_kernel;
  logic [ChunkBits-1:0] k_last_chunk;
  logic [4:0]           k_gamma_log2;
  logic [WordBits-1:0]  k_word;

  fitlet_socket #(
    .Reconfigure(Reconfigure), .InputBits(7 + ChunkBits + WordBits), .OutputBits(FracBits + 2)
  ) u_kernel_socket (
    .clk_i, .start_i(fetch_o), .connected_i(kernel_connected),
    .static_i({rst_i || fetch_o, word_valid_i, gamma_log2_i, last_chunk_i, word_i}),
    .block_o({k_start, k_word_valid, k_gamma_log2, k_last_chunk, k_word}),
    .block_i({k_valid, k_kernel}), .static_o({kernel_valid, kernel})
  );
  fitlet_kernel #(
    .Lanes(Lanes), .InputBits(InputBits), .InputFracBits(InputFracBits), .FracBits(FracBits),
    .MaxFeatures(MaxFeatures), .ChunkBits(ChunkBits)
  ) u_kernel (
    .clk_i, .start_i(k_start), .last_chunk_i(k_last_chunk), .gamma_log2_i(k_gamma_log2),
    .word_valid_i(k_word_valid), .word_i(k_word), .valid_o(k_valid), .kernel_o(k_kernel)
  );

  // The static blocks.

  logic [RowBits-1:0] pass_row, updated_row;
  logic [FBits-1:0]   updated_f, f_up, f_low;
  logic               updated, can_rise, can_fall, initialising;

  fitlet_updater #(
    .IntBits(IntBits), .FracBits(FracBits), .GuardBits(GuardBits), .RowBits(RowBits)
  ) u_updater (
    .clk_i, .rst_i, .initialise_i(train_i), .last_row_i, .c_i, .step_valid_i(optimised),
    .step_i(step), .kernel_valid_i(kernel_valid), .kernel_i(kernel), .read_row_o(pass_row),
    .f_i(f_o), .alpha_i(alpha_o), .positive_i(positive), .valid_o(updated), .row_o(updated_row),
    .f_o(updated_f), .can_rise_o(can_rise), .can_fall_o(can_fall), .initialising_o(initialising),
    .overflow_o, .done_o(pass_done)
  );

  fitlet_selector #(.FBits(FBits), .RowBits(RowBits)) u_selector (
    .clk_i, .clear_i(train_i || fetch_o), .valid_i(updated), .row_i(updated_row), .f_i(updated_f),
    .can_rise_i(can_rise), .can_fall_i(can_fall), .up_o, .f_up_o(f_up), .low_o, .f_low_o(f_low)
  );

  fitlet_stop_rule #(.FBits(FBits), .GuardBits(GuardBits), .RowBits(RowBits)) u_stop_rule (
    .clk_i, .initialise_i(train_i), .pass_start_i(fetch_o), .pass_done_i(pass_done), .rows_i,
    .epsilon_i, .limit_i, .f_up_i(f_up), .f_low_i(f_low), .judged_o(judged), .converged_o,
    .at_limit_o, .stalled_o, .wanted_step_o(wanted_step), .bias_o, .iterations_o
  );

  // A label, an alpha and an F for each row. result_row_i and pass_row are 0 unless in use.

  logic [RowBits-1:0] read_row;

  assign read_row = !optimiser_connected ? pass_row | result_row_i : read_low ? low_o : up_o;

  fitlet_ram #(.Width(1), .Depth(1 << RowBits)) u_labels (
    .clk_i, .write_i(label_write_i), .write_address_i(label_row_i), .write_data_i(label_positive_i),
    .read_address_i(read_row), .read_data_o(positive)
  );
  fitlet_ram #(.Width(AlphaBits), .Depth(1 << RowBits)) u_alphas (
    .clk_i, .write_i(alpha_write || (initialising && updated)),
    .write_address_i(initialising ? updated_row : optimised ? low_o : up_o),
    .write_data_i(initialising ? '0 : new_alpha), .read_address_i(read_row), .read_data_o(alpha_o)
  );
  fitlet_ram #(.Width(FBits), .Depth(1 << RowBits)) u_fs (
    .clk_i, .write_i(updated), .write_address_i(updated_row), .write_data_i(updated_f),
    .read_address_i(read_row), .read_data_o(f_o)
  );
endmodule
